"""From a mask to its lesions, and what a radiologist reports of each."""
