"""The pictures that a person has: whole faces, two eyes, video, and any way up."""
