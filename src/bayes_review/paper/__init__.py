"""The experiment of Megasari et al. (2018), with the controls that it lacked."""
