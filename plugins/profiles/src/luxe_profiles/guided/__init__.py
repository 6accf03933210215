"""The guided profile, for models too small to run a turn alone.

Left to itself, such a model answers without looking, prints code instead of saving it, and repeats one call for ever.
So Luxe takes the obvious steps for it, and has the server hold each of its replies to one call that makes sense now.
"""
