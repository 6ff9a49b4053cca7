#ifndef PETREL_CORE_BACKEND_H
#define PETREL_CORE_BACKEND_H

#include "core/error.h"

enum line_model { LINE_JOSEPH, LINE_TUBE };
enum { BACKEND_NAME_SIZE = 128 };
struct backend;
struct backend_setup;

#endif
