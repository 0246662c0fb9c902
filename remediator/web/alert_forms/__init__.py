"""The forms in which alerts arrive. Each module turns one sender's JSON into `Alert`s."""
