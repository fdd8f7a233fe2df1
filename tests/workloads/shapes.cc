// C++ names: namespaces, templates, operators, constructors and a lambda.
namespace geometry {
template <typename T, int N> struct Vector {
	T parts[N];
	Vector() : parts() {}
	~Vector() {}
	T operator[](int i) const { return parts[i]; }
};
}

namespace {
int hidden(int value) { return value; }
}

int main()
{
	geometry::Vector<int, 3> origin;
	return [&] { return hidden(origin[0]); }();
}
