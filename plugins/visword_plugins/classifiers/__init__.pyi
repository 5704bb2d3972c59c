from .knn import KNN as KNN
from .svm import SVM as SVM
