"""People, their credentials, and what each of them may see."""
