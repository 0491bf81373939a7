"""The schema's history: one numbered folder of SQL files for each version."""
