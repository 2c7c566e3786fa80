"""Keep personal details out of training, by putting stand-ins in their place.

Even a linear head scores a name or a number that it has trained on above one that it has not, so
it is not enough to store no table of words.
"""
