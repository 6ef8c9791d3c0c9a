"""The cost study: is a second search worth its calls?"""
