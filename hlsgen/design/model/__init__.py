"""What a design is: its layers and channels, and what each kernel says about itself."""
