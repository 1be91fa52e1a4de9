"""The neural networks: MLP and BP (`perceptron`), DBN (`dbn`), DNN, CNN and DRNN (`deep`), ADAANN (`adaboost`)."""
