/* Functions that are all assembly, for GCC and Clang. */
#pragma once

#define TK_UNUSED __attribute__((unused))

/* A stack protector would store its canary in a frame that such a function does not have. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 11)
#define TK_UNPROTECTED no_stack_protector
#else
#define TK_UNPROTECTED optimize("no-stack-protector")
#endif
#define TK_NAKED static __attribute__((naked, noinline, unused, no_instrument_function, TK_UNPROTECTED))
