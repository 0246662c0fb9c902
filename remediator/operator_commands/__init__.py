"""What a person can do or ask: one function each, wherever they ask from.

A function that changes the state takes the `Actor` who asks, and checks their rights.
"""
