"""The steps from each old state to the next: a module for each class in `migrations.states.UPGRADES`.

A module's ``upgrade(state, version)`` rewrites a state of that version, in place, as one of the next. It may
import any of weightkit, since it is itself imported only when an old object is opened.
"""
