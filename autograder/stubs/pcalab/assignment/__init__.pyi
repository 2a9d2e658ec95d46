from assignment import test_my_pca as test_my_pca
