"""The three things that the search packs into one int64: an entry, a cost and a node."""

# An entry is a row in a column's order. From the top: its *tie*, its label and the row. Where rows
# of equal value differ in label the tie is their rank plus one, and elsewhere zero.
MOST_ROWS = (1 << 24) - 1
MOST_CLASSES = (1 << 14) - 1
LABEL_SHIFT, TIE_SHIFT = 24, 38

# A tree costs `errors * ERROR + splits`, so one comparison prefers few errors, then few leaves.
ERROR = 1 << 24
UNREACHED = 1 << 60

# A node is `column * COLUMN + rank`, and sends ranks up to that one left. Trees are in preorder.
COLUMN = 1 << 24
LEAF = -1
BEST_RANK = COLUMN - 1  # "wherever is best": found later, for the few trees that are kept
