"""The part of Salt's Python interface that users' modules commonly import."""
