"""The book's four-neuron example: store a pattern, then present it and a damaged copy."""

from hopfield import HopfieldNetwork

net = HopfieldNetwork(4)
net.train([True, True, False, False])
print(net.getMatrix())
for cue in ([True, True, False, False], [True, False, False, False]):
    print(cue, "->", net.present(cue).tolist())
