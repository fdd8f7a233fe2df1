/* First a document of attributes, then one of text, with entities and namespaces. */
#include <expat.h>

#include "driver.h"

static char text[1 << 19];

static void enter(void *count, const char *name, const char **attributes)
{
	*(size_t *)count += *name && *attributes;
}

bool work(bool is_second)
{
	static int size;
	size_t count = 0;
	if (!size)
		size = sprintf(text, "<all xmlns:p='urn:p'>");
	while (size < (int)sizeof(text) - 200) {
		const char *name = word();
		size += is_second ? sprintf(text + size,
					    "<p:%s>The %s &amp; the &#65;%u<!-- x --></p:%s>\n",
					    name, name, below(1000), name)
				  : sprintf(text + size, "<%s id='%u' kind='%s'/>", name,
					    below(1000), name);
	}
	XML_Parser parser = is_second ? XML_ParserCreateNS(NULL, '|') : XML_ParserCreate(NULL);
	XML_SetHashSalt(parser, 1); /* the same counts in each run */
	XML_SetUserData(parser, &count);
	XML_SetStartElementHandler(parser, enter);
	bool is_fine = XML_Parse(parser, text, size, false) && XML_Parse(parser, "</all>", 6, true);
	XML_ParserFree(parser);
	return is_fine;
}
