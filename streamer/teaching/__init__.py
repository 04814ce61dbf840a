"""The teaching queue: chooses the stored passages from which a new type is best learnt."""
