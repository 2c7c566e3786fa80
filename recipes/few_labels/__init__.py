"""What class names, unlabelled texts and chosen rows save in labels."""
