"""Finds the GPU faults in what a file asks for, and the edits that would cure them. Nothing here touches a file.

run.py takes a `Listing` of the file's lines through these steps:

1. recognition.py groups the lines of each framework into a `Use`.
2. builds.py narrows what offers.py lists for a `Use` to the build that would be installed, which makes it `Settled`.
3. sharing.py holds the settled frameworks against each other.
4. pythons.py, libraries/, dependencies.py and known_faults.py judge what each settled framework needs.

An exact listing, which is a result and not a wish, also meets cpu_builds.py and releases.py.

safety.py withholds the edits that could clash with other lines. moves.py writes the edits that lead to another build.
quirks/ has what is true of one framework alone.
"""
