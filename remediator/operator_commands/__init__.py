"""What a person can do or ask. The command, the API and the console all call these functions.

Each takes the `Actor` who asks, checks their rights, and raises `UserError` to refuse.
"""
