"""Running a study: the participants' pages, their answers, and trials that adapt.

It stands on the public API and holds no statistics. `bayessim study` is the way in.
"""
