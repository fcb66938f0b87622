"""The parts of torch_peer.py."""
