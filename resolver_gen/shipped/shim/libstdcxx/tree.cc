// The red-black tree under std::map and std::set.
//
// A tree has a red header, which is also its end. The header's parent is the root and the root's
// parent is the header. The header's children are the first and the last node.
#include "porting.h"

namespace {

enum Colour : int { kRed, kBlack };
constexpr bool kLeft = false, kRight = true;

struct Node {
  Colour colour;
  Node* parent;
  Node* child[2];
};

bool IsRed(const Node* node) { return node && node->colour == kRed; }

bool SideOf(const Node* node) { return node == node->parent->child[kRight]; }

Node* Outermost(Node* node, bool side) {
  while (node->child[side]) node = node->child[side];
  return node;
}

// The neighbour of a node in order, or the header if it has none on that side.
Node* Neighbour(Node* node, bool side) {
  if (node->child[side]) return Outermost(node->child[side], !side);
  while (node->parent->parent != node && SideOf(node) == side) node = node->parent;
  return node->parent;
}

// Hangs `heir`, which may be null, where `node` hangs.
void Replace(Node* node, Node* heir, Node* header) {
  (node->parent == header ? header->parent : node->parent->child[SideOf(node)]) = heir;
  if (heir) heir->parent = node->parent;
}

void Attach(Node* parent, bool side, Node* node) {
  parent->child[side] = node;
  if (node) node->parent = parent;
}

// Moves a node down to one side, and lifts its other child.
void Rotate(Node* node, bool side, Node* header) {
  Node* lifted = node->child[!side];
  Replace(node, lifted, header);
  Attach(node, !side, lifted->child[side]);
  Attach(lifted, side, node);
}

// The paths through one side of `parent` have lost a black node.
void RestoreBlackHeight(Node* parent, bool side, Node* header) {
  while (parent != header) {
    Node* sibling = parent->child[!side];
    if (IsRed(sibling)) {
      sibling->colour = kBlack;
      parent->colour = kRed;
      Rotate(parent, side, header);
      sibling = parent->child[!side];
    }
    if (IsRed(sibling->child[kLeft]) || IsRed(sibling->child[kRight])) {
      if (!IsRed(sibling->child[!side])) {
        Rotate(sibling, !side, header);
        sibling = sibling->parent;
      }
      sibling->colour = parent->colour;
      parent->colour = sibling->child[!side]->colour = kBlack;
      return Rotate(parent, side, header);
    }
    sibling->colour = kRed;
    if (IsRed(parent)) {
      parent->colour = kBlack;
      return;
    }
    side = SideOf(parent);
    parent = parent->parent;
  }
}

}  // namespace

extern "C" {

Node* STAND_IN(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(Node* node) {
  return Neighbour(node, kRight);
}

Node* STAND_IN(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(Node* node) {
  const bool is_header = IsRed(node) && node->parent->parent == node;
  return is_header ? node->child[kRight] : Neighbour(node, kLeft);
}

void STAND_IN(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)(bool on_left,
                                                                                 Node* node,
                                                                                 Node* parent,
                                                                                 Node* header) {
  *node = {kRed, parent, {}};
  if (parent == header) {
    header->parent = header->child[kLeft] = header->child[kRight] = node;
  } else {
    parent->child[!on_left] = node;
    if (header->child[!on_left] == parent) header->child[!on_left] = node;
  }
  while (node->parent != header && IsRed(node->parent)) {
    parent = node->parent;
    Node* grandparent = parent->parent;
    const bool side = SideOf(parent);
    grandparent->colour = kRed;
    if (Node* uncle = grandparent->child[!side]; IsRed(uncle)) {
      parent->colour = uncle->colour = kBlack;
      node = grandparent;
      continue;
    }
    if (SideOf(node) != side) Rotate(parent, side, header);
    grandparent->child[side]->colour = kBlack;
    Rotate(grandparent, !side, header);
    break;
  }
  header->parent->colour = kBlack;
}

Node* STAND_IN(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(Node* node,
                                                                             Node* header) {
  if (header->child[kLeft] == node) header->child[kLeft] = Neighbour(node, kRight);
  if (header->child[kRight] == node) header->child[kRight] = Neighbour(node, kLeft);

  // A node with two children gives its place to the next, whose own place is the one that goes.
  Node* taken = node->child[kLeft] && node->child[kRight] ? Neighbour(node, kRight) : node;
  Node* orphan = taken->child[!taken->child[kLeft]];
  Node* parent = taken->parent == node ? taken : taken->parent;
  const bool side = SideOf(taken), was_black = !IsRed(taken);
  Replace(taken, orphan, header);
  if (taken != node) {
    Replace(node, taken, header);
    Attach(taken, kLeft, node->child[kLeft]);
    Attach(taken, kRight, node->child[kRight]);
    taken->colour = node->colour;
  }
  if (orphan) {
    orphan->colour = kBlack;
  } else if (was_black) {
    RestoreBlackHeight(parent, side, header);
  }
  return node;
}
}

ALSO_STAND_IN(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base,
              _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base);
ALSO_STAND_IN(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base,
              _ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base);
