"""Development tools that run from a checkout: scenes, accuracy, speed, fitted weights and generated files."""
