"""What decades of records on MNIST's one test set do and do not show."""

import errscope as es

# Without arguments it is MNIST's. Your own: es.leaderboard({"name": 0.021, ...}, test_size=5000)
board = es.leaderboard()
print(board)
board.plot().figure.savefig("mnist_leaderboard.png")
