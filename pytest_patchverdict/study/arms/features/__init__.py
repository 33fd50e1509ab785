"""The measurements that the learned arms weigh. None uses a label, an id or a name."""
