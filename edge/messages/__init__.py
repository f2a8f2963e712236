"""Telling people of alarms, on their phones or wherever else Apprise reaches."""
