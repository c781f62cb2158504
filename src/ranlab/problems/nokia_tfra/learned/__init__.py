"""The pretrained policy, and how it is trained."""
