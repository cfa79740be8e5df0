"""From a user's input to states of one byte a neuron, and on to bits."""
