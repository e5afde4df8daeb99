"""The experiments of Wang, Mendez, Cai and Eaton (2019), which ``weightkit reproduce`` runs."""
