"""Result rows to text that people and programs read."""
