"""The pull-request reviewer.

An event wakes a pull request (intake, wakes). The handler pins its snapshot, gathers the material
at no cost, pays for one reading, and hands the report to the outbox (results).
"""
