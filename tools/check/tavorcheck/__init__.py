# SPDX-License-Identifier: GPL-2.0
"""tavor-check. plan.py lists the checks, and tells how to add one."""
