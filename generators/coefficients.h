// The exponential's tables and minimax polynomials. Written by fit_coefficients.py.
#pragma once

#include "generators/exponential.h"

namespace sluice {

// clang-format off
inline const std::vector<ExponentialFit> kExponentialFits{
    // Table size 1, degree 6: relative error 3.0e-09.
    {.centre = 0.0F, .omits_one = true,
     .table = {
         0x1.000000p+0F,},
     .coefficients = {
         0x0.0p+0F, -0x1.62e430p-1F, 0x1.ebfbdcp-3F, -0x1.c6af7cp-5F, 0x1.3b2de0p-7F,
         -0x1.5f0838p-10F, 0x1.416b7ap-13F,}},
    // Table size 8, degree 3: relative error 3.1e-08.
    {.centre = 0.0F, .omits_one = true,
     .table = {
         0x1.0e5cd8p+0F, 0x1.26d524p+0F, 0x1.418468p+0F, 0x1.5e9df4p+0F, 0x1.7e59bep+0F,
         0x1.a0f4ccp+0F, 0x1.c6b1aap+0F, 0x1.efd8eap+0F,},
     .coefficients = {
         -0x1.b33082p-5F, -0x1.5009cap-1F, 0x1.d1e880p-3F, -0x1.ae6b10p-5F,}},
    // Table size 1, degree 4: relative error 2.6e-06.
    {.centre = 0.0F, .omits_one = false,
     .table = {
         0x1.000000p+0F,},
     .coefficients = {
         0x1.ffffe8p-1F, -0x1.62e0dep-1F, 0x1.ec06b8p-3F, -0x1.ca140ep-5F, 0x1.399dccp-7F,}},
    // Table size 1, degree 3: relative error 7.5e-05.
    {.centre = 0.0F, .omits_one = false,
     .table = {
         0x1.000000p+0F,},
     .coefficients = {
         0x1.fff690p-1F, -0x1.62f31cp-1F, 0x1.f0deb4p-3F, -0x1.c3f7dep-5F,}},
    // Table size 8, degree 2: relative error 1.8e-05.
    {.centre = -1.5F, .omits_one = false,
     .table = {
         0x1.4eb192p-1F, 0x1.6cfc6ap-1F, 0x1.8e0522p-1F, 0x1.b20b40p-1F, 0x1.d9540ap-1F,
         0x1.021586p+0F, 0x1.197154p+0F, 0x1.32ea58p+0F,},
     .coefficients = {
         0x1.09d746p+1F, 0x0.0p+0F, 0x1.000000p+0F,}},
    // Table size 16, degree 2: relative error 7.4e-07.
    {.centre = -1.4375F, .omits_one = false,
     .table = {
         0x1.4e5d64p-1F, 0x1.5d2b1cp-1F, 0x1.6ca09cp-1F, 0x1.7cc554p-1F, 0x1.8da106p-1F,
         0x1.9f3bc8p-1F, 0x1.b19e14p-1F, 0x1.c4d0bcp-1F, 0x1.d8dcfcp-1F, 0x1.edcc76p-1F,
         0x1.01d49cp+0F, 0x1.0d3ee2p+0F, 0x1.192a8ap+0F, 0x1.259d4cp+0F, 0x1.329d26p+0F,
         0x1.403056p+0F,},
     .coefficients = {
         0x1.0a5f40p+1F, 0x0.0p+0F, 0x1.000000p+0F,}},
    // Table size 32, degree 1: relative error 5.3e-05.
    {.centre = -1.4375F, .omits_one = false,
     .table = {
         -0x1.e25f7cp+0F, -0x1.ecef82p+0F, -0x1.f7babep+0F, -0x1.01613ep+1F, -0x1.070406p+1F,
         -0x1.0cc668p+1F, -0x1.12a912p+1F, -0x1.18acbap+1F, -0x1.1ed218p+1F, -0x1.2519eap+1F,
         -0x1.2b84f2p+1F, -0x1.3213f4p+1F, -0x1.38c7bap+1F, -0x1.3fa112p+1F, -0x1.46a0cep+1F,
         -0x1.4dc7c6p+1F, -0x1.5516d6p+1F, -0x1.5c8edep+1F, -0x1.6430c6p+1F, -0x1.6bfd74p+1F,
         -0x1.73f5dep+1F, -0x1.7c1af4p+1F, -0x1.846db2p+1F, -0x1.8cef1ap+1F, -0x1.95a02ep+1F,
         -0x1.9e81fcp+1F, -0x1.a79594p+1F, -0x1.b0dc0ep+1F, -0x1.ba5684p+1F, -0x1.c4061ep+1F,
         -0x1.cdec04p+1F, -0x1.d80966p+1F,},
     .coefficients = {
         0x0.0p+0F, 0x1.000000p+0F,}},
};
// clang-format on

}  // namespace sluice
