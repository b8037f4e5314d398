"""Configuration and the data folder. Import the module you need: only some of them load pydantic."""
