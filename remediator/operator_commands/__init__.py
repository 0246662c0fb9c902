"""What a person can do or ask: one function each, shared by the command, the API and the console.

A function that changes the state takes the `Actor` who asks, and checks their rights.
"""
