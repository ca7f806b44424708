"""Looking inside a trained recurrent model, to see why it fails where it does."""
