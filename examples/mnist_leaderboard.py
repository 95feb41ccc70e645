"""What decades of records on MNIST's one test set do and do not show."""

import errscope as es

# Some of the published errors, as tabulated in Chicheng Zhang's CSC 480/580 lecture notes.
published = {
    "Pairwise linear": 0.076,
    "Random forest": 0.028,
    "2-layer network": 0.016,
    "Virtual SVM": 0.0056,
    "13-layer CNN": 0.0025,
    "Committee of 35 CNNs": 0.0023,
    "Committee of 5 CNNs": 0.0021,
    "Committee of 20 CNNs": 0.0017,
}

board = es.leaderboard(published, test_size=10_000)
print(board)
board.plot().figure.savefig("mnist_leaderboard.png")
