"""Penchant, a self-hosted recommendation service."""
