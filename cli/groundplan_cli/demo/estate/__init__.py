"""An estate of three teams, built through the API, for looking around in a platform that is in use."""
