"""The methods as the papers describe them: pixel templates, the MAP prior and Viola-Jones."""
