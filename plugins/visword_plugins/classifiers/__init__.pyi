from .knn import KNN as KNN
from .linear_svm import LinearSVM as LinearSVM
from .svm import SVM as SVM
