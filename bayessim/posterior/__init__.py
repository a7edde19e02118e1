"""What a fit holds and answers: prediction, alignment, diagnosis and storage."""
