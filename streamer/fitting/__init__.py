"""Learns a linker from labelled documents."""
