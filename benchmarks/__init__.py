"""Speed, growth, accuracy and durability, measured on real lesions. The manual has the figures."""
