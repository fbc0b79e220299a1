"""Files that describe many resources: adopting and applying them."""
