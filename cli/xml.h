// Users' text in XML.
#ifndef TILEC_CLI_XML_H
#define TILEC_CLI_XML_H

#include "support/text.h"

// For an element or an attribute. Control characters become spaces, and what else XML forbids is dropped.
void xml_add_text(Text *out, const char *text);

// The same for an element, with its line breaks.
void xml_add_lines(Text *out, const char *text);

#endif
