greeting: What are you looking for?
